sources += files('erase.c', 'routes.c', 'status.c', 'waiting.c')

sources += custom_target(
  input: 'status.html',
  output: 'status_page.c',
  command: [embed, 'admin/status.h', 'status_page', '@INPUT@'],
  capture: true,
)
