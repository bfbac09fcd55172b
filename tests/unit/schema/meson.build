units += ['schema/scalar_test']
units += ['schema/base64_test']
units += ['schema/time_format_test']
units += ['schema/topic_test']
