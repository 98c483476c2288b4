command -v chromium >/dev/null || apt_install chromium
