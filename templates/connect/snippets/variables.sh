export REASONINGBANK_URL="{{ address }}"
export REASONINGBANK_API_KEY="{{ key }}"
