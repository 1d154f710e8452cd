# frozen_string_literal: true

# Stands for another company's service.
module Partner
  UPLOAD_S = 0.15

  def self.upload(rows)
    sleep UPLOAD_S # fault: small_pool
    rows.size
  end
end
