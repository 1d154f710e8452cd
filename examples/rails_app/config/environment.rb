# frozen_string_literal: true

require_relative "application"

Rails.application.initialize!
load Rails.root.join("db/seeds.rb")
