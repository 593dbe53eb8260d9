"""Operations on stored runs that several stages share: verdicts, reports, retries and deletion."""
