# Each folder mirrors one of src and lists its files in `units`. Each file is one program.
units = []
subdir('support')
subdir('util')
subdir('schema')
subdir('metrics')
subdir('config')
subdir('codec')
subdir('codec/json')
subdir('record')
subdir('wal')
subdir('session')
subdir('output')
subdir('backend/local')
subdir('backend/kafka')
subdir('ingest')
subdir('source/http')
subdir('source/mqtt')
subdir('tools/input')
subdir('tools/import')
subdir('tools/infer')

foreach unit : units
  name = unit.replace('/', '_')
  program = executable(name, unit + '.c', dependencies: unit_support, build_by_default: false)
  test(unit, program, suite: 'unit', timeout: 120)
endforeach
