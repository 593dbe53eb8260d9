"""Operations on stored lessons that several stages share: adding, editing, retiring and merging."""
