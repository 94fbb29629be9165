theme: dark
