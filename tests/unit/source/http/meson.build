units += [
  'source/http/access_test',
  'source/http/host_test',
  'source/http/parser_test',
  'source/http/unpack_test',
  'source/http/url_test',
]
