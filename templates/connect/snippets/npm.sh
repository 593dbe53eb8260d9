(cd client-js && npm ci && npm pack --pack-destination ..)
npm install ./reasoningbank-client-*.tgz{{ more }}
