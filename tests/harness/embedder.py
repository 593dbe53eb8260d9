"""An OpenAI-compatible embedding server on loopback. It serves the real local model, tiled to any size."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from django.conf import settings

from memories.embedding.local import LocalEmbedder


class EmbeddingServer(ThreadingHTTPServer):
    """`seed` shuffles the dimensions, which makes another model. `spoil` rewrites each vector.

    `refuse` takes a request's texts, and may give the message of a 413.
    """

    def __init__(self, size=768):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.size, self.seed, self.spoil, self.status, self.keys = size, 0, None, 200, set()
        self.refuse = lambda texts: None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self._model = LocalEmbedder("Xenova/all-MiniLM-L6-v2", settings.MODEL_CACHE)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def vectors(self, texts):
        order = np.random.default_rng(self.seed).permutation(self.size) % 384
        return [(self.spoil or list)((3 * vector[order]).tolist()) for vector in self._model.embed(texts)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.keys.add(self.headers["Authorization"])
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        refusal = self.server.refuse(texts)
        vectors = [] if refusal else self.server.vectors(texts)
        items = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        body = json.dumps({"error": refusal} if refusal else {"data": items[::-1]}).encode()
        self.send_response(413 if refusal else self.server.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
