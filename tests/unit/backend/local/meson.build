units += ['backend/local/committer_test']
