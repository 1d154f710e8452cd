# frozen_string_literal: true

require_relative "../boot/engine"

module Pf2c
  # Tells `pf2c record` of what this process could not record. The program itself is never told.
  module LossReport
    VARIABLE = "PF2C_REPORT_TO"

    class << self
      # Where the command listens, if this process is part of one.
      attr_accessor :address

      def tell(error) = address&.then { Native::Spool.report_loss(_1, error.message.delete("\0")) }
    end
  end
  private_constant :LossReport
end
