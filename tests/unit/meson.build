# Each folder mirrors one of src and lists its files in `units`. Each file is one program.
units = []
subdir('support')
subdir('util')
subdir('metrics')
subdir('schema')
subdir('config')
subdir('record')
subdir('session')
subdir('output')
subdir('log')
subdir('store')
subdir('kafka')
subdir('decode')
subdir('net')

foreach unit : units
  name = unit.replace('/', '_')
  program = executable(name, unit + '.c', dependencies: unit_support, build_by_default: false)
  test(unit, program, suite: 'unit', timeout: 120)
endforeach
