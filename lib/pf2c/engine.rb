# frozen_string_literal: true

require_relative "errors"
require_relative "version"

unless Pf2c.const_defined?(:Native, false)
  # `pf2c record` names its own engine, so the profiled program activates no gem.
  named = ENV.fetch("PF2C_ENGINE", "")
  # A checkout holds one build for each version of Ruby.
  built_here = File.expand_path("#{RUBY_VERSION[/\A\d+\.\d+/]}/pf2c.so", __dir__)

  if named.empty?
    require File.exist?(built_here) ? built_here : "pf2c/pf2c"
  else
    require named
  end
end
