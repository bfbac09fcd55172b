page = custom_target(
  input: 'page.html',
  depend_files: files(
    'cards.js',
    'elements.js',
    'lookup.css',
    'lookup.js',
    'page.css',
    'plot.js',
    'record.js',
    'refresh.js',
    'session.js',
  ),
  output: 'bundled.html',
  command: [find_program('bundle'), '@INPUT@'],
  capture: true,
)

sources += custom_target(
  input: page,
  output: 'status_page.c',
  command: [embed, 'admin/status.h', 'status_page', '@INPUT@'],
  capture: true,
)
