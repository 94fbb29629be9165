charts: [{repo: "https://charts.example/stable", name: withheld}]
images: [registry.example/damaged:1]
upstreams:
  charts.example: {url: "http://charts.example"}
  registry.example: {url: "http://registry.example"}
