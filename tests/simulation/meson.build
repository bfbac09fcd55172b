# machine.c defines all that util/disk.c, random.c and log.c do, so the linker leaves those out.
simulation = executable(
  'simulation',
  files(
    'archive.c',
    'catalog.c',
    'common.c',
    'consumer.c',
    'content.c',
    'erasures.c',
    'evidence.c',
    'levels.c',
    'live.c',
    'machine.c',
    'main.c',
    'markers.c',
    'model.c',
    'process.c',
    'readers.c',
    'run.c',
    'scenario.c',
    'senders.c',
    'volume.c',
    'windows.c',
    'witness.c',
  ),
  include_directories: tests_include,
  dependencies: core,
  build_by_default: false,
)
foreach first : ['1', '21']
  test('simulation from seed ' + first, simulation, args: [first, '20'], timeout: 600, priority: 1)
endforeach
foreach first : ['41', '221']
  test(
    'simulation from seed ' + first,
    simulation,
    args: [first, '180'],
    suite: 'long',
    timeout: 600,
    priority: 1,
  )
endforeach
