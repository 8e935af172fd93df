def page(f):
    return ""
