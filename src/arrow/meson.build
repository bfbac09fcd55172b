# Only the Python package calls these. They are built here too, for the fuzzer and the linters.
sources += files('array.c', 'builder.c', 'column.c', 'survey.c')
