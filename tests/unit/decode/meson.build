units += ['decode/body_test', 'decode/identity_test', 'decode/quick_test', 'decode/rules_test']
