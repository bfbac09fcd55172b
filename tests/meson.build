check = dependency('check', required: false)
if check.found()
  subdir('unit')
endif
subdir('fuzz')
subdir('simulation')
