units += ['net/http_parser_test', 'net/unpack_test', 'net/url_test']
units += ['net/access_test', 'net/host_test']
