# For an agent that only triages mail: it runs no code and opens no browser,
# even in a clean session, and stays out of the usual homes of credentials.
folders:
  guarded: [~/.ssh, ~/.gnupg, ~/.aws, ~/.kube, ~/.docker, ~/.netrc, ~/.config/gcloud, ~/.config/gh]
tools:
  bash: block
  powershell: block
  monitor: block
  terminal: block
  exec: block
  run_shell_command: block
  execute_code: block
  code_execution: block
  browser: block
  browser_*: block
