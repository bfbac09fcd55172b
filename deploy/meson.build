# What `meson install` and the Debian package put beside the program.
config_path = get_option('prefix') / get_option('sysconfdir') / 'seqd' / 'seqd.yaml'
paths = {'PROGRAM': get_option('prefix') / get_option('bindir') / 'seqd', 'CONFIG': config_path}

configure_file(
  input: 'system/seqd.service.in',
  output: 'seqd.service',
  configuration: paths,
  install_dir: 'lib/systemd/system',
)
install_data('system/sysusers.conf', rename: 'seqd.conf', install_dir: 'lib/sysusers.d')
install_data(
  'system/completion.bash',
  rename: 'seqd',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
meson.add_install_script('system/install-config', files('../config/seqd.yaml'), config_path)
# Small systems leave out share/doc.
install_data('rclone/ship', install_dir: get_option('datadir') / 'seqd', install_mode: 'rwxr-xr-x')

manual = custom_target(
  output: 'seqd.1',
  command: [find_program('system/print-man-page'), seqd, config_path],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)

documents = get_option('datadir') / 'doc/seqd'
install_data('../README.md', install_dir: documents)
install_subdir('../docs', install_dir: documents, exclude_files: 'examples/meson.build')
install_subdir('../config', install_dir: documents)
install_data('../proto/ingest.proto', install_dir: documents / 'proto')
foreach folder : ['grafana', 'haproxy', 'prometheus', 'rclone']
  install_subdir(folder, install_dir: documents / 'deploy')
endforeach

# All that is installed, without the tests.
alias_target('product', seqd, manual)
