# A sensenet repository, for one person on one machine.
#   export CMS_BRIDGE_SENSENET__API_KEY=...
#   cms-bridge --config config/sensenet.yaml doctor

sensenet:
  url: https://cms.example.com
  # For a certificate from a private authority:
  # ca_file: /etc/cms-bridge/ca.pem

local:
  role: editor
  # Nothing outside these is read or written, whatever the key may do.
  roots:
    - /Root/Content
