"""Places orders, 20 at a time, and prints how they ended. It holds no key and no token, and signs nothing."""
import json
import os
import sys
import threading
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

revoked = threading.Event()


def order(number):
    if revoked.is_set():
        return "not tried"
    body = json.dumps({"order": number}).encode()
    request = urllib.request.Request(os.environ["API_URL"] + "/v1/orders", body, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request) as response:
            response.read()
            return "placed"
    except urllib.error.HTTPError as error:
        # A refusal is a 403 with the Decision.
        code = json.load(error)["code"] if error.code == 403 else f"HTTP {error.code}"
        if code == "revoked":
            revoked.set()
        return code


with ThreadPoolExecutor(20) as pool:
    print(json.dumps(Counter(pool.map(order, range(int(sys.argv[1]))))))
