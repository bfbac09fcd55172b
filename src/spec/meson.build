sources += files('lineage.c', 'outline.c', 'python.c', 'tfmd.c')

embed = find_program('embed')
foreach reader : ['tf_reader', 'torch_reader']
  sources += custom_target(
    input: reader + '.py',
    output: reader + '.c',
    command: [embed, 'python_' + reader, '@INPUT@'],
    capture: true,
  )
endforeach
