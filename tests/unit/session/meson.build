units += ['session/order_test', 'session/sessions_test']
