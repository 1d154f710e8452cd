# frozen_string_literal: true

require_relative "errors"
require_relative "version"

# Under `pf2c record` it is loaded already.
unless Pf2c.const_defined?(:Native, false)
  # A checkout holds one build for each version of Ruby.
  built_here = File.expand_path("#{RUBY_VERSION[/\A\d+\.\d+/]}/pf2c.so", __dir__.to_s)
  require File.exist?(built_here) ? built_here : "pf2c/pf2c"
end
