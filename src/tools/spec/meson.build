sources += files('history.c', 'python.c', 'reader_schema.c', 'tfmd.c')

foreach reader : ['tf_reader', 'torch_reader']
  sources += custom_target(
    input: reader + '.py',
    output: reader + '.c',
    command: [embed, 'tools/spec/python.h', 'python_' + reader, '@INPUT@'],
    capture: true,
  )
endforeach
