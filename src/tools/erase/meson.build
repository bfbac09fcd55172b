sources += files('admin_client.c', 'state.c')
