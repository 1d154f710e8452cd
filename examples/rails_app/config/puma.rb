# frozen_string_literal: true

environment "production"
directory File.expand_path("..", __dir__)
bind "tcp://127.0.0.1:#{ENV.fetch("PORT", 3000)}"
workers 2
threads 5, 5
preload_app!

before_worker_boot { Stopwatch.note_fork }
before_thread_exit { Stopwatch.save }
