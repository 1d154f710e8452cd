# frozen_string_literal: true

module Pf2c
  # Tells a request its route, controller and action before the action runs. A notification would cost ten times as
  # much, and this method has returned by then, so it is in no stack.
  module ActionLabels
    Request = Middleware.const_get(:Request)
    private_constant :Request

    # The controller that renders an error page must not take the request from the one that failed.
    def self.add(controller)
      env = controller.request&.env
      request = Request.of(env) if env && !env["action_dispatch.exception"]
      request&.add_labels(controller.class.name, controller.action_name)
    end

    private

    # An action that does not exist may be any word of a client's.
    def method_for_action(name)
      found = super
      ActionLabels.add(self) if found && Native::Labels.are_kept?
      found
    end
  end
  private_constant :ActionLabels
end
