apiVersion: v1
kind: Secret
metadata:
  name: atoll-charts.test
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: repository
stringData:
  enableOCI: "true"
  insecureOCIForceHttp: "false"
  name: atoll-charts.test
  type: helm
  url: atoll:5000/charts.test
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-tls-certs-cm
  namespace: argocd
  labels:
    app.kubernetes.io/part-of: argocd
data:
  atoll: |
    -----BEGIN CERTIFICATE-----
    MIIBoDCCAUegAwIBAgIUNFQi0MG33VjpjVhWuDMUkKMcJLMwCgYIKoZIzj0EAwIw
    LDEOMAwGA1UEChMFQXRvbGwxGjAYBgNVBAMTEUF0b2xsIENBIGEzYTkzM2ZiMCAX
    DTcwMDEwMTAwMDAwMFoYDzk5OTkxMjMxMjM1OTU5WjAsMQ4wDAYDVQQKEwVBdG9s
    bDEaMBgGA1UEAxMRQXRvbGwgQ0EgYTNhOTMzZmIwWTATBgcqhkjOPQIBBggqhkjO
    PQMBBwNCAAQ14uLOugxah8NwBEjFTbwUnWLmHIjnr7HtWimTajgf/ZoFXhKqO9+J
    c5GV/nfAyXQhkMW8zjR2h135xrYHHrl/o0UwQzAOBgNVHQ8BAf8EBAMCAQYwEgYD
    VR0TAQH/BAgwBgEB/wIBADAdBgNVHQ4EFgQUo6kz+y5gDWli0QHjgcYKAnf/2qww
    CgYIKoZIzj0EAwIDRwAwRAIgXRic9aA7PqPWJuP5Y2eO2dcMrqKUzPT1PeUQoDYP
    HZACIFe44O/QeEvrZTtSLedkp5DMOLjL+blyLNTW9ibfn8d5
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: atoll-ca
  namespace: argocd
data:
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBoDCCAUegAwIBAgIUNFQi0MG33VjpjVhWuDMUkKMcJLMwCgYIKoZIzj0EAwIw
    LDEOMAwGA1UEChMFQXRvbGwxGjAYBgNVBAMTEUF0b2xsIENBIGEzYTkzM2ZiMCAX
    DTcwMDEwMTAwMDAwMFoYDzk5OTkxMjMxMjM1OTU5WjAsMQ4wDAYDVQQKEwVBdG9s
    bDEaMBgGA1UEAxMRQXRvbGwgQ0EgYTNhOTMzZmIwWTATBgcqhkjOPQIBBggqhkjO
    PQMBBwNCAAQ14uLOugxah8NwBEjFTbwUnWLmHIjnr7HtWimTajgf/ZoFXhKqO9+J
    c5GV/nfAyXQhkMW8zjR2h135xrYHHrl/o0UwQzAOBgNVHQ8BAf8EBAMCAQYwEgYD
    VR0TAQH/BAgwBgEB/wIBADAdBgNVHQ4EFgQUo6kz+y5gDWli0QHjgcYKAnf/2qww
    CgYIKoZIzj0EAwIDRwAwRAIgXRic9aA7PqPWJuP5Y2eO2dcMrqKUzPT1PeUQoDYP
    HZACIFe44O/QeEvrZTtSLedkp5DMOLjL+blyLNTW9ibfn8d5
    -----END CERTIFICATE-----
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
  namespace: argocd
spec:
  template:
    spec:
      containers:
        - name: a
          env:
            - name: SSL_CERT_FILE
              value: /etc/atoll/ca.crt
          volumeMounts:
            - name: atoll-ca
              mountPath: /etc/atoll
              readOnly: true
      volumes:
        - name: atoll-ca
          configMap:
            name: atoll-ca
