# For an agent that writes code: it may read reference documentation under taint.
# These sites publish only their own pages, and show nobody who asked for which.
allow:
  hosts:
    - developer.mozilla.org
    - docs.python.org
    - doc.rust-lang.org
    - man7.org
    - nodejs.org
    - www.rfc-editor.org
