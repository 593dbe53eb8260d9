pip install ./client
reasoningbank-hook install --agent {{ agent }}
reasoningbank-hook status
