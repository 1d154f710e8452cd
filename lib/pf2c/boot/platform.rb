# frozen_string_literal: true

module Pf2c
  # Whether this Ruby can record. Elsewhere the gem installs without its engine, so that a Gemfile can be shared.
  def self.supported? = RUBY_ENGINE == "ruby" && RUBY_PLATFORM.include?("linux")
end
