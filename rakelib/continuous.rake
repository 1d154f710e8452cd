# frozen_string_literal: true

namespace :bench do
  desc "Check that ten minutes of rotation keep memory flat and the disk bounded"
  task(continuous: :compile) { ruby "bench/continuous.rb" }

  task(smoke: :compile) { sh({ "DURATION_S" => "1", "ROTATE_S" => "1" }, RbConfig.ruby, "bench/continuous.rb") }
end
