user: admin
host: shop.example.com
relay: false
