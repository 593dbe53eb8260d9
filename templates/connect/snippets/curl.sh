post() {
  curl -sS --fail-with-body "$REASONINGBANK_URL/api/v1/$1" -d "$2" \
    -H "Authorization: Bearer $REASONINGBANK_API_KEY" -H "Content-Type: application/json"
}
RUN="first-$(date +%s)"
post retrieve '{"query": "Build the site", "domain": "site", "external_id": "'$RUN'"}'
post 'trajectories?wait=30' '{"task": "Build the site", "domain": "site", "external_id": "'$RUN'",
  "log": "$ python build.py\nbash: python: command not found\n$ python3 build.py\nBuilt 12 pages."}'
post 'verdicts?wait=30' '{"external_id": "'$RUN'", "outcome": "success"}'
post retrieve '{"query": "Build the site again", "domain": "site"}'
