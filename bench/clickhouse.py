"""Reads a JSON list of SQL statements from each line, and answers with their results and the time they took."""
import json
import sys
import time

from chdb import session

database = session.Session(sys.argv[1])
for line in sys.stdin:
    statements = json.loads(line)
    try:
        began = time.perf_counter_ns()
        results = [database.query(sql, "JSONCompact").bytes() for sql in statements]
        reply = {"took": time.perf_counter_ns() - began, "results": [json.loads(text or "{}") for text in results]}
    except Exception as error:
        reply = {"error": str(error)}
    print(json.dumps(reply), flush=True)
database.close()
