proto_sources = []
proto_headers = []
