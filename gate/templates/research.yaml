# For an agent that looks things up: it may search under taint.
# A query goes to your search provider, and may hold what the agent has read.
allow:
  tools: [websearch, web_search, google_web_search]
