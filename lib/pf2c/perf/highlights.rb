# frozen_string_literal: true

module Pf2c
  module Perf
    # error_highlight finds the code that raised by a node's number, in the file as it is on disk. For a rewritten file
    # it would underline something else, so there it underlines nothing.
    module Highlights
      class << self
        def install(rewriter)
          @rewriter = rewriter
          return unless defined?(::ErrorHighlight)

          Wrapper.new(::ErrorHighlight.singleton_class, :spot, "subject, **options", <<~RUBY).install
            ORIGINAL(subject, **options) unless Perf.const_get(:Highlights).misleading?(subject, options)
          RUBY
        end

        def misleading?(subject, options)
          location = options[:backtrace_location] || (subject.backtrace_locations&.first if subject.is_a?(Exception))
          !location.nil? && Ractor.current == Ractor.main && @rewriter.rewritten?(location.path)
        end
      end
    end
    private_constant :Highlights
  end
end
