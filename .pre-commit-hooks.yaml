- id: smtriage-check
  name: smtriage check
  description: Find wrong GPU facts in docs, playbooks, templates and source.
  entry: smtriage check --force-exclude
  language: python
  types: [text]
  require_serial: true # so that the copies of one wrong fact are reported together
