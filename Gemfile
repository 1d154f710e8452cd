# frozen_string_literal: true

# Whichever server `gem` is set up to use.
source Gem.sources.to_a.first

gemspec

# One checkout serves several Rubies, so versions are pinned here and no lock file is kept.
gem "bootsnap", "1.26.1"
gem "connection_pool", "3.0.3"
gem "fakefs", "3.2.1"
gem "msgpack", "1.8.7"
gem "puma", "8.0.2"
gem "rake", "~> 13.1"
gem "rake-compiler", "1.3.2"
gem "rspec", "3.13.2"

group :lint do
  gem "rubocop", "1.92.2"
  gem "steep", "2.1.0"
end

# What the integrations are tested with, on one Ruby. None is a dependency.
group :services do
  %w[actionpack actionview activejob activerecord railties].each { gem _1, "8.1.4.1" }
  gem "sidekiq", "8.1.7"
  gem "sinatra", "4.2.1"
  gem "sqlite3", "2.10.2"
end
