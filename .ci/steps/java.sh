command -v java >/dev/null || apt_install openjdk-17-jre-headless
