#include "ui/window/notices.h"

#include <QHBoxLayout>
#include <QPushButton>
#include <QToolButton>

#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

Notices::Notices() {
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
}

void Notices::post(const QString& topic, const QString& text, const std::vector<Offer>& offers) {
  withdraw(topic);
  auto* strip = new QFrame;
  strip->setProperty("notice", true);
  QLabel* words = plain_label(text);
  words->setObjectName(topic);
  words->setWordWrap(true);
  words->setSizePolicy({QSizePolicy::Ignored, QSizePolicy::Preferred});
  auto* row = new QHBoxLayout(strip);
  row->setContentsMargins(14, 5, 8, 6);
  row->addWidget(words, 1);
  for (const Offer& offer : offers) {
    auto* button = new QPushButton(offer.title);
    connect(button, &QPushButton::clicked, this, offer.act);
    row->addWidget(button);
  }
  auto* dismiss = new QToolButton;
  dismiss->setIcon(icon("close"));
  dismiss->setToolTip("Dismiss");
  connect(dismiss, &QToolButton::clicked, this, [this, topic] { withdraw(topic); });
  row->addWidget(dismiss);
  layout()->addWidget(strip);
  strip->show();
}

void Notices::withdraw(const QString& topic) {
  auto* words = findChild<QLabel*>(topic);
  if (words == nullptr) return;
  words->setObjectName({});
  words->parentWidget()->hide();
  // One of its buttons may be the reason for this call.
  words->parentWidget()->deleteLater();
}

}  // namespace spanlight::ui
