# frozen_string_literal: true

require_relative "../integrations/source_line"
require_relative "instrumented"

module Pf2c
  # Marks each initializer of Rails, and each file of config/initializers.
  module InitializerMarkers
    RUN = <<~RUBY
        started = Native::Labels.now
        ORIGINAL(...)
      ensure
        Native::Labels.span("initializer \#{name}", started, { source: SourceLine.of(block) }) if started
    RUBY

    Wrapper.new(::Rails::Initializable::Initializer, :run, "...", RUN).install if Pf2c.supported?

    Instrumented.mark("load_config_initializer.railties") do |payload|
      path = payload[:initializer].to_s
      name = path[%r{config/initializers/.*}] || File.basename(path)
      ["initializer #{name}", { source: "#{path}:1" }]
    end
  end
  private_constant :InitializerMarkers
end
