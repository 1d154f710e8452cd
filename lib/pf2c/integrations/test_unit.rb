# frozen_string_literal: true

require_relative "net_http"
require_relative "source_line"
require_relative "../boot/when_loaded"

module Pf2c
  # The labels and the marker of one test. Its wrapper enters `labels` itself, so that no frame of this file is in the
  # backtrace of a failure.
  class TestUnit
    Labels = Native::Labels

    attr_reader :labels

    def initialize(name, file)
      @labels = Labels.open({ test: name, file: })
      @span = Labels.open_span("test #{name}", nil, @labels)
      @name = name
    end

    # A test may get its name only as it runs.
    def finish(status, source, name = @name)
      Labels.amend(@labels, { test: name }) unless name == @name
      Labels.close_span(@span, "test #{name}", { status:, source: }, @labels)
      Labels.close(@labels)
    end
  end
  private_constant :TestUnit
end
