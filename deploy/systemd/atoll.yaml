# /etc/atoll/atoll.yaml, for atoll.service. docs/configuration.md describes every key.

data: /var/lib/atoll # the unit lets Atoll write no other data folder

# The user atoll has to be able to read a source, and sees nothing under /home.
# sources: [/srv/gitops/clusters/prod]

# To serve other machines, set auth too.
# listen: [":5000"] # and ":443", for transparent mode by DNS
# addresses: [https://atoll.example.com:5000]
