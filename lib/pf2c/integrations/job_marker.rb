# frozen_string_literal: true

module Pf2c
  module JobMarker
    # Its error is known only at the end, so Pf2c.mark cannot do this.
    def self.around(job, queue)
      name = "job #{job}"
      span = Native::Labels.open_service_span(name, { queue: }, nil)
      yield
    rescue Exception => e # rubocop:disable Lint/RescueException
      raise
    ensure
      Native::Labels.close_span(span, name, { queue:, error: e&.class&.name }, nil) if name && span
    end
  end
  private_constant :JobMarker
end
